"""`viewfinder serve`: named cameras from one file, with their files and their messages."""
