apiVersion: 1
datasources:
  - name: Prometheus
    uid: offbeat-prometheus # the dashboards name it by this
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData: { timeInterval: 15s }
