# For the Compose file.
global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [rules.yml]
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
scrape_configs:
  - job_name: isowatch
    static_configs:
      - targets: ["isowatch:9464", "forwarder:9465"]
