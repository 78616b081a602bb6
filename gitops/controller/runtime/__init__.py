"""What any controller needs: election, watches, loops, Events, metrics and a server."""
