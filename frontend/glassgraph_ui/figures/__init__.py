"""Pictures: pure functions from result types to Plotly figures and graph scenes."""
