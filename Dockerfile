FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/pixonce/pixonce.version=${VERSION}" -o /out/pixonce ./cmd/pixonce \
 && mkdir /out/data

# The base has root certificates and a user that is not root, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/pixonce /usr/local/bin/pixonce
COPY --from=build --chown=65532:65532 /out/data /data
# The config and a SQLite database live here. Mount a volume that outlives the container.
VOLUME /data
WORKDIR /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/pixonce"]
# A live gateway also needs tls_cert and tls_key, or else plain_http where the port is not published beyond loopback.
CMD ["serve", "--listen", "0.0.0.0:8080"]
