title: Clears an event log from the command line
tags: [attack.stealth, attack.t1070.001]
level: high
logsource: {product: windows, category: process_creation}
detection:
  clear: {CommandLine|re|i: 'wevtutil(\.exe)?"?\s+(cl|clear-log)\s|(clear|remove)-eventlog\s|nteventlog.*cleareventlog'}
  condition: clear
---
title: Has an event log cleared
tags: [attack.stealth, attack.t1070.001]
level: medium
logsource: {product: windows, category: log_cleared}
detection:
  cleared: {EventID: [104, 1102]}
  condition: cleared
---
title: Turns off Defender, the firewall or auditing
tags: [attack.defense-impairment, attack.t1562.001]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  command:
    CommandLine|re|i:
      - 'set-mppreference.*-disable\w+\s+(\$true|1)'
      - 'mpcmdrun.*-removedefinitions.*-all'
      - '\b(sc|net1?)(\.exe)?"?\s+(stop|delete)\s+"?(windefend|sense|sysmon\d*|eventlog|mpssvc)\b'
      - 'fltmc.*unload\s+sysmon'
      - 'netsh.*firewall\s+set\s+(\w+\s+state\s+off|opmode.*disable)'
      - 'auditpol.*(/clear|/remove|/success:disable)'
      - 'amsiinitfailed'
  condition: command
---
title: Turns off protection or logging in the registry
tags: [attack.defense-impairment, attack.t1562.001]
level: medium
logsource: {product: windows, category: registry_set}
detection:
  defender: {TargetObject|re|i: '\\policies\\microsoft\\windows defender\\.*disable(antispyware|realtimemonitoring|behaviormonitoring)$', Details|contains: '0x00000001'}
  service: {TargetObject|re|i: '\\services\\(eventlog|windefend|sysmon\w*)\\start$', Details|contains: '0x00000004'}
  logging: {TargetObject|re|i: '\\(enablescriptblocklogging|etwenabled|processcreationincludecmdline_enabled)$', Details|contains: '0x00000000'}
  recovery_mode: {TargetObject|contains: '\Control\MiniNt'}
  policy: {Image|endswith: '\svchost.exe'}
  condition: (defender or service or logging or recovery_mode) and not policy
---
title: Destroys the means of recovery
tags: [attack.impact, attack.t1490]
level: high
logsource: {product: windows, category: process_creation}
detection:
  command: {CommandLine|re|i: 'vssadmin.*delete\s+shadows.*/all|shadowcopy\s+delete|win32_shadowcopy.*(delete|remove)|wbadmin.*delete\s+catalog|bcdedit.*recoveryenabled\s+no'}
  condition: command
---
title: Packs files into an archive with a password
tags: [attack.collection, attack.t1560.001]
level: low
logsource: {product: windows, category: process_creation}
detection:
  pack: {Image|re|i: '\\(rar|7za?)\.exe$', CommandLine|re|i: '\sa\s(.*\s)?-h?p\S'}
  condition: pack
---
title: Runs a tool that maps the domain
tags: [attack.discovery, attack.t1087.002]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  tool: {CommandLine|re|i: 'sharphound|invoke-bloodhound|\sadfind(\.exe)?\s|adfind.*(objectcategory|trustdmp)|seatbelt.*-group|sharpview|invoke-(user|share)(hunter|finder)'}
  condition: tool
---
title: Lists the domain's administrators or trusts
tags: [attack.discovery, attack.t1069.002]
level: low
logsource: {product: windows, category: process_creation}
detection:
  list: {CommandLine|re|i: '\bnet1?(\.exe)?"?\s+(group\s.*admins|localgroup\s+administrators\s*$)|nltest.*/(domain_trusts|dclist)'}
  condition: list
---
title: Runs a command that describes the machine or its network
name: windows_survey
tags: [attack.discovery, attack.t1082]
level: informational
logsource: {product: windows, category: process_creation}
detection:
  tool: {Image|re|i: '\\(whoami|systeminfo|ipconfig|netstat|tasklist|nltest|quser|qwinsta|arp|route|hostname|net|nbtstat|dsquery|klist|cmdkey)\.exe$'}
  system: {user|re|i: '^system$|\$$'}
  condition: tool and not system
---
title: Runs a burst of discovery commands
tags: [attack.discovery, attack.t1082]
level: medium
correlation:
  type: value_count
  rules: [windows_survey]
  group-by: [Computer, user]
  timespan: 5m
  condition: {field: Image, gte: 6}
---
title: Weakens NTLM or opens Remote Desktop from a shell
tags: [attack.stealth, attack.t1112]
level: medium
logsource: {product: windows, category: registry_set}
detection:
  shell: {Image|re|i: '\\(powershell|pwsh|[cw]script|mshta|rundll32|reg)\.exe$'}
  ntlm: {TargetObject|endswith: '\Lsa\LmCompatibilityLevel', Details|re: '0x0000000[0-2]'}
  desktop: {TargetObject|endswith: ['\RDP-Tcp\UserAuthentication', '\Lsa\DisableRestrictedAdmin'], Details|contains: '0x00000000'}
  condition: shell and (ntlm or desktop)
---
title: Moves or turns off an event log
tags: [attack.defense-impairment, attack.t1562.002]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  move: {CommandLine|re|i: 'wevtutil.*\s(sl|set-log)\s+"?security.*/(lfn|logfilename):|wevtutil.*\s(sl|set-log)\s.*(security|sysmon|powershell).*/e(nabled)?:false'}
  condition: move
---
title: Opens the firewall from a shell
tags: [attack.defense-impairment, attack.t1562.004]
level: low
logsource: {product: windows, category: process_creation}
detection:
  rule:
    ParentImage|re|i: '\\(cmd|powershell|pwsh)\.exe$'
    CommandLine|re|i: 'netsh.*firewall\s+add\s+(rule.*action=allow|portopening|allowedprogram)'
  condition: rule
