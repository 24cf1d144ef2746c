# The image that `make image` writes, for those who would rather build in a container.
FROM debian:12 AS build
WORKDIR /src
COPY scripts scripts
RUN scripts/setup build
COPY . .
RUN make && scripts/image-files build /image

FROM scratch
COPY --from=build /image /
ENV PATH=/bin:/usr/bin
ENTRYPOINT ["berth"]
