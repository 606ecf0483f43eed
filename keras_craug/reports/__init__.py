"""What a person looks at: the report, previews and plots."""
