"""What cannot be found by rendering: operators, providers and known agents, as data."""
