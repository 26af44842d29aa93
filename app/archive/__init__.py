"""`viewfinder batch`: an output for each of many files, on one machine or through Ray."""
