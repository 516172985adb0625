apiVersion: 1
providers:
  - name: Offbeat
    type: file
    options: { path: /etc/grafana/dashboards }
