from glassgraph_server.cli import main

main()
