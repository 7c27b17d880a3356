"""The command line: one small file for each group of commands, and the one error exit."""
