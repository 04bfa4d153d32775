"""The Graph, its task, neighbourhoods, edits and splits. Nothing here reads a file."""
