# From the project's root: docker build -f deploy/Dockerfile -t longthread .
FROM python:3.11-slim-bookworm AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential libmariadb-dev pkg-config \
    && rm -rf /var/lib/apt/lists/*
RUN python -m venv /opt/longthread
COPY . /source
RUN /opt/longthread/bin/pip install --no-cache-dir -c /source/requirements-dev.txt "/source[mysql,celery,milvus,ocr,s3,sso]"

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends libmariadb3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home longthread \
    && install -d -o longthread -m 700 /data
COPY --from=build /opt/longthread /opt/longthread
ENV PATH=/opt/longthread/bin:$PATH \
    LONGTHREAD_DATA_DIR=/data \
    XDG_CACHE_HOME=/data/cache \
    PYTHONUNBUFFERED=1
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=3)"]
ENTRYPOINT ["longthread"]
CMD ["serve", "--host", "0.0.0.0"]
