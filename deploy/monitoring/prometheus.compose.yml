# For a Prometheus on the Compose network, where a service's name resolves to all its replicas.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: refundry
    scrape_interval: 30s
    dns_sd_configs:
      - {names: [intake, understanding, decision, executor, notifier], type: A, port: 8080}
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: service}
