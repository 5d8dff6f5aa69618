"""Request bodies to blocks, breakpoints and settings, with a module for each API dialect."""
