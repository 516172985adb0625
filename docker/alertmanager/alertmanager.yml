route:
  receiver: team
  group_by: [alertname, subject]
  group_wait: 10s # keep it under 40s, the least time for which Offbeat shows an incident
  group_interval: 30s # likewise
  repeat_interval: 4h

receivers:
  - name: team # notifies nobody until you give it a way, such as:
    # slack_configs:
    #   - api_url: https://hooks.slack.com/services/...
    #     text: "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}"
    #     send_resolved: true
