"""What people read: progress, summaries and plots."""
