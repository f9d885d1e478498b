name: longthread

x-longthread: &longthread
  image: longthread
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    LONGTHREAD_URL: ${LONGTHREAD_URL:?Set it in deploy/.env}
    LONGTHREAD_SECRET_KEY: ${LONGTHREAD_SECRET_KEY:?Set it in deploy/.env}
    DATABASE_URL: mysql://longthread:${MYSQL_PASSWORD:?Set it in deploy/.env}@mysql/longthread
    REDIS_URL: redis://redis/0
    CELERY_BROKER_URL: redis://redis/1
    LONGTHREAD_LOG_FORMAT: json
    LONGTHREAD_LOG_REQUESTS: "on"
    # Only nginx has a published port, and it replaces the header.
    FORWARDED_ALLOW_IPS: "*"
  # Only Docker Desktop knows this name by itself.
  extra_hosts:
    - host.docker.internal:host-gateway
  volumes:
    - data:/data
  depends_on:
    mysql:
      condition: service_healthy
    redis:
      condition: service_healthy
  # Running replies get 25 seconds.
  stop_grace_period: 35s
  restart: unless-stopped
  init: true
  cap_drop: [ALL]

services:
  nginx:
    image: nginx:1.28-alpine
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./nginx/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./nginx/longthread.conf:/etc/nginx/longthread.conf:ro
      - ./certificates:/etc/nginx/certificates:ro
    depends_on:
      web:
        condition: service_healthy
        # nginx looks the servers' addresses up when it starts.
        restart: true
    restart: unless-stopped

  web:
    <<: *longthread
    deploy:
      replicas: 2

  worker:
    <<: *longthread
    image: longthread-worker
    command: [worker]
    healthcheck:
      disable: true

  mysql:
    image: mysql:8.4
    # A binary log would keep deleted messages.
    command: [--character-set-server=utf8mb4, --max-connections=500, --innodb-buffer-pool-size=1G, --skip-log-bin]
    environment:
      MYSQL_DATABASE: longthread
      MYSQL_USER: longthread
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?Set it in deploy/.env}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]
      interval: 5s
      start_period: 120s
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    # All that it holds can be made again, and a copy on disk would keep deleted messages.
    command: [redis-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, volatile-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

  milvus:
    profiles: [milvus]
    image: milvusdb/milvus:v3.0.3
    # The image's own user cannot write to a new volume.
    user: root
    command: [milvus, run, standalone]
    security_opt: ["seccomp:unconfined"]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      COMMON_STORAGETYPE: local
    volumes:
      - milvus:/var/lib/milvus
    restart: unless-stopped

volumes:
  data:
  mysql:
  milvus:
