services:
  bot:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - "8080:8080"
    env_file: .env
    environment:
      DATABASE_URL: postgresql://samehere:${POSTGRES_PASSWORD:?set it in .env}@database/samehere
      HOST: 0.0.0.0
      PORT: "8080"
    volumes:
      - credentials:/app/data
      - ./config.toml:/app/config.toml:ro
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: samehere
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "samehere"]
      interval: 5s
      retries: 12

volumes:
  credentials:
  database:
