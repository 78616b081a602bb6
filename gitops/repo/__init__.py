"""Git repositories, their remotes, and the forges that host them."""
