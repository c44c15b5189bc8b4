# From bare machines to a serving pair with a witness. Copy this directory, edit inventory.ini and pair.conf,
# put mqha's packages into packages/, and run: ansible-playbook -i inventory.ini pair.yml
- name: Run an mqha pair
  hosts: mqha_nodes:mqha_witness
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    is_node: "{{ 'mqha_nodes' in group_names }}"
    first_node: "{{ groups.mqha_nodes | first }}"
    pair_file: "{{ lookup('file', 'pair.conf') }}"
    package_names: "{{ ['mqha' if is_node else 'mqha-witness', 'mqha-common'] }}"
    brokers_deb: "{{ mqha_brokers | default(['valkey-server']) }}"
    brokers_rpm: "{{ mqha_brokers | default(['valkey']) }}"

  tasks:
    - name: Install the packages
      tags: packages
      vars:
        debian: "{{ ansible_facts.pkg_mgr == 'apt' }}"
        patterns: "{{ package_names | map('regex_replace', '$', '_*.deb') if debian else
                      (package_names + ['mqha-selinux']) | map('regex_replace', '$', '-[0-9]*.rpm') }}"
        files: "{{ query('fileglob', *(patterns | map('regex_replace', '^', 'packages/'))) }}"
        copies: "{{ files | map('basename') | map('regex_replace', '^', '/var/cache/mqha/') | list }}"
      block:
        - name: Find the package manager
          ansible.builtin.setup:
            gather_subset: ['!all', '!min', pkg_mgr]

        - name: Check that the packages are there
          ansible.builtin.assert:
            that: files | length == patterns | list | length
            fail_msg: "packages/ needs one of each: {{ patterns | join(' ') }}"
            quiet: true

        - name: Copy the packages
          ansible.builtin.copy:
            src: "{{ item }}"
            dest: /var/cache/mqha/
            mode: "0644"
          loop: "{{ files }}"

        - name: Update apt's lists
          ansible.builtin.command: apt-get update
          changed_when: false
          when: debian

        # Upgrades are left out, since a node should be suspended for one.
        - name: Install them with apt
          ansible.builtin.command:
            argv: "{{ ['apt-get', 'install', '-y', '--no-upgrade'] + copies + (brokers_deb if is_node else []) }}"
          environment: {DEBIAN_FRONTEND: noninteractive, LC_ALL: C}
          register: apt
          changed_when: "' 0 newly installed' not in apt.stdout"
          when: debian

        - name: Install them with dnf
          ansible.builtin.dnf:
            name: "{{ copies + (brokers_rpm if is_node else []) }}"
            disable_gpg_check: "{{ mqha_unsigned | default(false) }}"
          when: not debian

        - name: Turn off the brokers' own services
          ansible.builtin.systemd:
            name: "{{ item }}"
            enabled: false
            state: stopped
          loop: "{{ brokers_deb if debian else brokers_rpm }}"
          when: is_node

    - name: Make the volume group
      ansible.builtin.shell: vgs {{ mqha_volume_group | quote }} || vgcreate {{ mqha_volume_group | quote }} {{ mqha_disk | quote }}
      register: vg
      changed_when: "'successfully created' in vg.stdout"
      when: is_node and mqha_disk is defined

    - name: Make a place for the secrets
      ansible.builtin.file:
        path: "{{ item.path }}"
        state: directory
        mode: "{{ item.mode }}"
      loop: [{path: /etc/mqha, mode: "0755"}, {path: /etc/mqha/secrets, mode: "0700"}]

    - name: Name the volume group, unless there are settings already
      ansible.builtin.copy:
        content: "[storage]\nvolume_group = {{ mqha_volume_group }}\n"
        dest: /etc/mqha/mqha.conf
        mode: "0644"
        force: false
      when: is_node

    # They are made in secrets/ beside this file. Keep that out of git.
    - name: Hand out the secrets
      ansible.builtin.copy:
        content: "{{ lookup('password', playbook_dir ~ '/secrets/' ~ item ~ ' length=32 chars=ascii_letters,digits') }}\n"
        dest: /etc/mqha/secrets/{{ item }}.secret
        mode: "0600"
        force: false
      loop: "{{ ['pair', 'witness'] if is_node else ['witness'] }}"
      no_log: true

    - name: Plan
      ansible.builtin.command:
        cmd: mqha ensure - --dry-run --json
        stdin: "{{ pair_file }}"
      register: plan
      check_mode: false
      changed_when: ansible_check_mode and plan.rc == 0 and (plan.stdout | from_json).changed
      when: is_node

    - name: Carry out the plan
      when: not ansible_check_mode
      vars:
        steps: "{{ (hostvars[first_node].plan.stdout | from_json).steps | map(attribute='command') | list }}"
        witness_joins: "{{ not is_node and ('pair' in steps or 'witness add' in steps) }}"
      block:
        - name: Have the witness wait for the pair
          ansible.builtin.command: mqha witness prepare --secret-file /etc/mqha/secrets/witness.secret
          async: 660
          poll: 0
          register: waiting
          when: witness_joins

        - name: See that it listens
          ansible.builtin.wait_for:
            port: 7791
            timeout: 60
          when: witness_joins

        # The second node is needed only to form the pair.
        - name: Make the pair as pair.conf says
          ansible.builtin.command:
            cmd: mqha ensure - --json
            stdin: "{{ pair_file }}"
          register: ensured
          changed_when: ensured.rc == 0 and (ensured.stdout | from_json).changed
          when: inventory_hostname == first_node or (is_node and 'pair' in steps)

        - name: See that the witness has joined
          ansible.builtin.async_status:
            jid: "{{ waiting.ansible_job_id }}"
          register: joined
          until: joined.finished
          retries: 30
          delay: 1
          when: witness_joins
