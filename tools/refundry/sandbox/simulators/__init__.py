"""Outside services, over real HTTP, with their awkward habits and with faults on demand."""
