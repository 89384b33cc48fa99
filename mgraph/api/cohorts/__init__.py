"""Long tables in `discover`: the window of visits that is searched, and its result."""
