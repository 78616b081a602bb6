"""Pull requests and comments on GitHub, GitLab, Gitea and Forgejo."""
