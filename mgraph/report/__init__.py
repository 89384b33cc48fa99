"""What people read: summaries, figures, the HTML report and the methods paragraph."""
