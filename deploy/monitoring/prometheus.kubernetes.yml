# The rules and the dashboard need the job `refundry`, a target for each replica, and `service`.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: refundry
    scrape_interval: 30s
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [refundry]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: http, action: keep}
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        target_label: service
