"""The functions that users call. Each one joins the stages below it."""
