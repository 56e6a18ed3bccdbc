global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [alerts.yml]

scrape_configs:
  - job_name: mien-worker # MienWorkerDown looks for this name
    static_configs: [{targets: ["worker:6066"]}]
  - job_name: mien-bot
    static_configs: [{targets: ["bot:9464"]}]
