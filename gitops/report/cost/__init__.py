"""What a plan costs, for a terminal, for programs and for spreadsheets."""
