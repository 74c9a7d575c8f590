# Build from the repository's root: docker build -f deploy/Dockerfile -t isowatch .

# Numba only loads kernels that were compiled for the same CPU, so the image names one and does not ask the machine.
FROM python:3.11-slim-bookworm AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""
FROM python:3.11-slim-bookworm AS arm64
ENV NUMBA_CPU_NAME=generic

FROM ${TARGETARCH} AS build
ARG EXTRAS=avro,protobuf,msk
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY detectors detectors
COPY stream stream
RUN python -m venv --without-pip /opt/isowatch
RUN python -m pip --python /opt/isowatch install --no-cache-dir -c constraints.txt ".[$EXTRAS]"
RUN find /opt/isowatch -type d \( -name tests -o -name include \) -prune -exec rm -r {} +
# With -P, the installed package is compiled and not the source beside it.
RUN /opt/isowatch/bin/python -P -m stream.precompile

FROM ${TARGETARCH}
COPY --from=build /opt/isowatch /opt/isowatch
ENV PATH=/opt/isowatch/bin:$PATH ISOWATCH_LISTEN=0.0.0.0:9464
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["isowatch"]
CMD ["--help"]
