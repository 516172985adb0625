"""The service: settings, record formats, Faust agents, alerts, metrics, web, CLI and local servers."""
