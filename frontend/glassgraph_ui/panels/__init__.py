"""Parts of a page: pure functions from result types to components."""
