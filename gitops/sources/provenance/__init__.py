"""Objects as they are deployed, each traced back to the files that it was made from."""
