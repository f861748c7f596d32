"""Starting, watching and ending the programs that are measured."""
