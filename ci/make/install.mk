# make install PREFIX=DIR  the tools, workloads, headers, completions and manual; honours DESTDIR
# make dist                the same as an archive, which runs from wherever it is unpacked

PREFIX ?= /usr/local
DIST = tracewitness-$(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)-$(shell uname -m)

.PHONY: install dist

install: tools workloads
	ci/install.sh "$(BIN)" "$(DESTDIR)$(PREFIX)"

dist: tools workloads
	rm -rf "$(TARGET)/dist"
	ci/install.sh "$(BIN)" "$(TARGET)/dist/$(DIST)"
	tar -czf "$(TARGET)/$(DIST).tar.gz" --owner=0 --group=0 -C "$(TARGET)/dist" "$(DIST)"
	@echo "Wrote $(TARGET)/$(DIST).tar.gz"
