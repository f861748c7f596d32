FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv --without-pip /opt/benchwarden \
 && pip --python /opt/benchwarden install --no-cache-dir --only-binary :all: --require-hashes -r requirements.txt
COPY pyproject.toml LICENSE README.md ./
COPY bot bot
COPY templates templates
RUN pip --python /opt/benchwarden install --no-cache-dir --no-deps .

FROM python:3.13-slim-trixie
# Redis is started only when REDIS_URL is unset. It isn't pinned, as Debian withdraws a version when it mends it.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install --yes --no-install-recommends redis-server \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-create-home benchwarden \
 && install --directory --owner benchwarden --group benchwarden --mode 700 /data
COPY --from=build /opt/benchwarden /opt/benchwarden
ENV PATH=/opt/benchwarden/bin:$PATH BENCHWARDEN_DATA_DIR=/data BENCHWARDEN_HOST=0.0.0.0 PORT=8080
USER 10001:10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, os; server = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT']), timeout=5); server.request('GET', '/healthz'); raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["benchwarden"]
CMD ["serve"]
