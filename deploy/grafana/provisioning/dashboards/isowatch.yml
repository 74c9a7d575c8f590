apiVersion: 1
providers:
  - name: isowatch
    type: file
    options: {path: /etc/grafana/dashboards}
