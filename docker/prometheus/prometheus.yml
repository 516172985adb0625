global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: offbeat # the rules and dashboards know the workers by this name
    dns_sd_configs: # a service's name resolves to all of its containers
      - names: [worker, console]
        type: A
        port: 6066
        refresh_interval: 15s
