"""The sensor detector's accuracy on labelled data, beside its peers' and its own with each part taken out."""
