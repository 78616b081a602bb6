"""Wake-ups, election and status: what keeps a cluster in step while nobody is watching."""
