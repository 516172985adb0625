"""The worker: Faust agents that key records by subject, step the detectors, commit and publish."""
