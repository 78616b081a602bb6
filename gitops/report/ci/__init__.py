"""A plan for CI: Markdown, workflow commands and SARIF."""
