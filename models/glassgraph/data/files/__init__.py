"""Reading users' files. Every format becomes tables of text first, and one path leads from those to a Graph."""
