"""Shows a Plan to people and to programs."""
