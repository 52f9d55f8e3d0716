"""Reading a source: its folders, archives, tables and text files."""
