"""Pull requests and comments on GitHub and GitLab."""
