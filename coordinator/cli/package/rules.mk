PREFIX ?= /usr/local
PACKAGE = coordinator/cli/package
VERSION := $(shell sed -n 's/.*LIGHTFARM_VERSION "\(.*\)"/\1/p' common/version.h)
DEB_ROOT = $(BUILD)/deb/debian/lightfarm

.PHONY: install dist deb

install: all $(BUILD)/lightfarm.1
	install -D $(BUILD)/lightfarm "$(DESTDIR)$(PREFIX)/bin/lightfarm"
	install -Dm644 $(BUILD)/lightfarm.1 "$(DESTDIR)$(PREFIX)/share/man/man1/lightfarm.1"
	install -Dm644 $(PACKAGE)/completion.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/lightfarm"
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/lightfarm" jobs/blender_job.py $(EXTENSION).zip $(GODOT_ADDON).zip
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/lightfarm/lightfarm_blender" $(wildcard jobs/lightfarm_blender/*.py)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/doc/lightfarm" README.md CHANGELOG.md LICENSE
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/doc/lightfarm/docs" $(wildcard docs/*.md docs/*.jpg docs/*.png)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/doc/lightfarm/docs/guides" $(wildcard docs/guides/*)

$(BUILD)/lightfarm.1: $(PACKAGE)/manual.awk $(PACKAGE)/lightfarm.1.in $(BUILD)/lightfarm
	@awk -v program=$(BUILD)/lightfarm -v version=$(VERSION) -f $< $(PACKAGE)/lightfarm.1.in > $@

# The latest commit, without changes made since.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=lightfarm-$(VERSION)/ --output=$(BUILD)/lightfarm-$(VERSION).tar.gz HEAD

# For the system that it is built on, whose libraries it depends on.
deb: $(BUILD)/lightfarm $(BUILD)/lightfarm.1
	rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory install DESTDIR=$(DEB_ROOT) PREFIX=/usr
	strip $(DEB_ROOT)/usr/bin/lightfarm
	gzip -9n $(DEB_ROOT)/usr/share/man/man1/lightfarm.1
	install -Dm644 LICENSE $(DEB_ROOT)/usr/share/doc/lightfarm/copyright
	install -d $(DEB_ROOT)/DEBIAN
	cp $(PACKAGE)/control $(BUILD)/deb/debian
	printf 'lightfarm (%s) unstable; urgency=low\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' $(VERSION) \
	    "$$(sed -n 's/^Maintainer: //p' $(PACKAGE)/control)" "$$(date -R)" > $(BUILD)/deb/debian/changelog
	cd $(BUILD)/deb && dpkg-shlibdeps debian/lightfarm/usr/bin/lightfarm && dpkg-gencontrol -Pdebian/lightfarm
	dpkg-deb --root-owner-group --build $(DEB_ROOT) $(BUILD)
