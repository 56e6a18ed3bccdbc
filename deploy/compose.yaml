# The whole of Mien on one machine. See docs/deployment.md.
name: mien

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      # A client is sent on to the advertised address, which differs inside and outside the stack.
      KAFKA_LISTENERS: STACK://:29092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # Mien creates its topics itself, with their partitions and retention.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:29092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s

  worker:
    <<: *confined
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      MIEN_BROKER: kafka:29092
      MIEN_TOKEN: ${MIEN_TOKEN:?set it to the output of openssl rand -hex 32}
    ports: ["127.0.0.1:6066:6066"]
    read_only: true
    tmpfs: [/tmp]
    volumes: ["state:/var/lib/mien"]
    stop_grace_period: 30s # the worker may take 20
    depends_on:
      kafka: {condition: service_healthy}

  bot:
    <<: *confined
    build: {context: .., dockerfile: deploy/bot.Dockerfile}
    environment:
      MIEN_BROKER: kafka:29092
      MIEN_METRICS_HOST: 0.0.0.0
      MIEN_METRICS_PORT: 9464
    ports: ["127.0.0.1:5005:5005"]
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for the user admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/mien.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

volumes:
  kafka:
  state:
  prometheus:
  grafana:
