title: Runs hidden, encoded PowerShell
tags: [attack.execution, attack.t1059.001]
level: high
logsource: {product: windows, category: process_creation}
detection:
  encoded: {CommandLine|re|i: '(powershell|pwsh).*\s[-/]e(c|n[a-z]*)?\s+["'']?[a-z0-9+/]{40}'}
  hidden: {CommandLine|re|i: '\s[-/]w[a-z]*\s+(1|h[a-z]*)\b'}
  condition: encoded and hidden
---
title: Runs encoded PowerShell
tags: [attack.execution, attack.t1059.001]
level: low
logsource: {product: windows, category: process_creation}
detection:
  encoded: {CommandLine|re|i: '(powershell|pwsh).*\s[-/]e(c|n[a-z]*)?\s+["'']?[a-z0-9+/]{40}'}
  hidden: {CommandLine|re|i: '\s[-/]w[a-z]*\s+(1|h[a-z]*)\b'}
  condition: encoded and not hidden
---
title: Runs PowerShell code that it downloads or decodes
tags: [attack.execution, attack.t1059.001]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  runs: {CommandLine|re|i: '\biex\b|invoke-expression|assembly\]::load\('}
  fetches: {CommandLine|re|i: 'download(string|data)|\b(iwr|irm)\s|invoke-(webrequest|restmethod)|frombase64string|getpixel'}
  installer: {CommandLine|re|i: 'https://(community\.)?chocolatey\.org/|https://get\.scoop\.sh[\s''"/)]|https://aka\.ms/'}
  encoded: {CommandLine|wide|base64offset|contains: [').DownloadString(', ').DownloadData(', 'Net.Sockets.TCPClient']}
  stores: {Image|endswith: ['\schtasks.exe', '\sc.exe', '\reg.exe']}
  condition: (runs and fetches and not installer and not stores) or encoded
---
title: Runs the script of an attack framework
tags: [attack.execution, attack.t1059.001]
level: high
logsource: {product: windows, category: ps_script}
detection:
  names: {ScriptBlockText|re|i: 'invoke-(mimikatz|kerberoast|shellcode|reflectivepeinjection|dllinjection|bloodhound|smbexec|empire|dcsync)|amsiinitfailed|out-minidump|get-gpppassword|get-keystrokes'}
  condition: names
---
title: Starts a shell from an Office document
tags: [attack.execution, attack.t1204.002]
level: high
logsource: {product: windows, category: process_creation}
detection:
  child:
    ParentImage|re|i: '\\(winword|excel|powerpnt|mspub|onenote|eqnedt32|acrord32)\.exe$'
    Image|re|i: '\\(cmd|powershell|pwsh|[cw]script|mshta|regsvr32|certutil|bitsadmin|wmic|schtasks|msdt)\.exe$'
  condition: child
---
title: Starts PowerShell from a script in a user's folder
tags: [attack.execution, attack.t1059.005]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  child:
    ParentImage|re|i: '\\[cw]script\.exe$'
    Image|re|i: '\\(powershell|pwsh|mshta|regsvr32)\.exe$'
    ParentCommandLine|re|i: '\\(users|temp)\\'
  condition: child
---
title: Runs a program that has a reversed or double extension
tags: [attack.stealth, attack.t1036]
level: high
logsource: {product: windows, category: process_creation}
detection:
  name: {Image|re|i: "\u202e|\u00e2\u20ac\u00ae|\\.(docx?|xlsx?|pdf|jpg|txt)\\s*\\.(exe|scr|com)$"}
  condition: name
---
title: Runs a system program's name from the wrong folder
tags: [attack.stealth, attack.t1036.005]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  name: {Image|re|i: '\\(svchost|lsass|csrss|services|winlogon|smss|wininit|spoolsv)\.exe$'}
  proper: {Image|re|i: '\\(windows|systemroot)\\(system32|syswow64|winsxs\\[^\\]+)\\[^\\]+$'}
  condition: name and not proper
---
title: Transfers a file with BITS
tags: [attack.persistence, attack.t1197]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  job: {CommandLine|re|i: 'bitsadmin.*/((transfer|addfile).*https?:|setnotifycmdline)|start-bitstransfer.*https?:'}
  condition: job
---
title: Downloads a file with a system tool not meant for it
tags: [attack.command-and-control, attack.t1105]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  fetch: {CommandLine|re|i: '(certutil.*[-/](urlcache|verifyctl)|mpcmdrun.*-downloadfile|desktopimgdownldr|certreq.*-post).*https?:'}
  condition: fetch
---
title: Decodes a program with certutil
tags: [attack.stealth, attack.t1140]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  decode: {CommandLine|re|i: 'certutil.*[-/]decode(hex)?\s.*\.(exe|dll|ps1|bat|vbs|js|hta)\b'}
  condition: decode
---
title: Runs remote or inline script with mshta
tags: [attack.stealth, attack.t1218.005]
level: high
logsource: {product: windows, category: process_creation}
detection:
  script: {Image|endswith: '\mshta.exe', CommandLine|re|i: 'https?:|(java|vb)script:|\\(temp|downloads|public)\\'}
  condition: script
---
title: Runs a scriptlet with regsvr32
tags: [attack.stealth, attack.t1218.010]
level: high
logsource: {product: windows, category: process_creation}
detection:
  script: {Image|endswith: '\regsvr32.exe', CommandLine|re|i: '[-/]i:\s*"?(https?|ftp):|[-/]i:.*scrobj'}
  condition: script
---
title: Runs script or a stray library with rundll32
tags: [attack.stealth, attack.t1218.011]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  script: {Image|endswith: '\rundll32.exe', CommandLine|re|i: '(java|vb)script:|runhtmlapplication|\\users\\public\\|advpack.*registerocx|pcwutl.*launchapplication'}
  condition: script
---
title: Runs code through a signed system program
tags: [attack.stealth, attack.t1218]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  proxy:
    CommandLine|re|i:
      - 'cmstp.*\s/(s|au|ni)\b.*\.inf'
      - 'installutil.*/logtoconsole=false.*\s/u\b'
      - 'mavinject.*/injectrunning'
      - 'odbcconf.*regsvr'
      - '\bhh(\.exe)?"?\s+"?(https?:|.*\\(temp|downloads|desktop|public)\\)'
      - 'wuauclt.*/updatedeploymentprovider\s+"?[a-z]:\\(users|programdata|windows\\temp).*/runhandlercomserver'
      - 'register-cimprovider.*-path'
      - '\bcontrol(\.exe)?"?\s.*\\(users|programdata|temp)\\.*\.(cpl|dll)'
  condition: proxy
---
title: Runs a style sheet's script with wmic
tags: [attack.stealth, attack.t1220]
level: high
logsource: {product: windows, category: process_creation}
detection:
  sheet: {Image|endswith: '\wmic.exe', CommandLine|re|i: '/format:\s*"?(https?:|\\\\)'}
  condition: sheet
---
title: Builds and runs a stray project with MSBuild
tags: [attack.stealth, attack.t1127.001]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  build: {Image|endswith: '\msbuild.exe', CommandLine|re|i: '\s"?[^\s:]*(:\\[^:]*)?\.(xml|txt)"?\s*$|\\(public|windows\\(temp|tasks))\\'}
  condition: build
---
title: Starts a thread in another process from a shell or from bare memory
tags: [attack.privilege-escalation, attack.t1055]
level: medium
logsource: {product: windows, category: create_remote_thread}
detection:
  by_shell: {SourceImage|re|i: '\\(powershell|pwsh|rundll32|regsvr32|mshta|[cw]script|winword|excel|msbuild)\.exe$'}
  by_stray: {SourceImage|re|i: '\\(users|temp)\\'}
  loads: [StartFunction|startswith: LoadLibrary, StartModule: [null, '', '-']]
  control: {StartFunction: [CtrlRoutine, DbgUiRemoteBreakin, EtwpNotificationThread]}
  condition: (by_shell or by_stray and loads) and not control
---
title: Opens the pipe of an attack framework
tags: [attack.command-and-control, attack.t1090.001]
level: high
logsource: {product: windows, category: pipe_created}
detection:
  pipe: {PipeName|re|i: '^\\(msse-\d+-server|postex_(ssh_)?[0-9a-f]{4}|msagent_[0-9a-f]{2,4}|status_[0-9a-f]{2}|gruntsvc)$'}
  condition: pipe
---
title: Starts a shell or a stray program through WMI
tags: [attack.execution, attack.t1047]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  child: {ParentImage|endswith: '\wmiprvse.exe'}
  shell: {Image|re|i: '\\(cmd|powershell|pwsh|[cw]script|mshta|regsvr32|rundll32|msbuild)\.exe$'}
  installed: {Image|re|i: '^[a-z]:\\(program files|windows\\(system32|syswow64|microsoft\.net|ccm\w*|winsxs)\\)|\\dismhost\.exe$'}
  managed: {CommandLine|re|i: '\\windows\\ccm|\\nessus_'}
  planted: {Image|contains: '\Windows\', Company: ['-', '?', '']}
  condition: child and (shell or planted or not installed) and not managed
---
title: Starts a program on another machine with WMI
tags: [attack.execution, attack.t1047]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  call: {CommandLine|re|i: 'wmic.*/node:.*process\s+call\s+create'}
  condition: call
---
title: Is given commands through WinRM
tags: [attack.lateral-movement, attack.t1021.006]
level: low
logsource: {product: windows, category: process_creation}
detection:
  session: {Image|endswith: ['\wsmprovhost.exe', '\winrshost.exe']}
  condition: session
---
title: Starts a program through DCOM
tags: [attack.lateral-movement, attack.t1021.003]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  child: {ParentImage|endswith: ['\mmc.exe', '\excel.exe'], ParentCommandLine|contains: -Embedding}
  helper: {Image|re|i: '\\(werfault|splwow64|mmc|excel|dw20)\.exe$|^[a-z]:\\program files'}
  condition: child and not helper
---
title: Runs commands through a PsExec-like service
tags: [attack.execution, attack.t1569.002]
level: low
logsource: {product: windows, category: process_creation}
detection:
  child: {ParentImage|re|i: '\\(psexesvc|paexec[^\\]*|remcomsvc|winexesvc)\.exe$'}
  condition: child
---
title: Sends a command's output to an administrative share
tags: [attack.lateral-movement, attack.t1021.002]
level: high
logsource: {product: windows, category: process_creation}
detection:
  output: {CommandLine|re|i: '>\s*\\\\(127\.0\.0\.1|localhost|%computername%)\\(admin|c)\$\\'}
  condition: output
---
title: Writes a program to an administrative share
tags: [attack.lateral-movement, attack.t1021.002]
level: medium
suspect: client
logsource: {product: windows, service: security}
detection:
  write:
    EventID: 5145
    ShareName|re|i: '\\(admin|[a-z])\$$'
    RelativeTargetName|re|i: '\.(exe|dll|bat|ps1|vbs|hta)$'
    AccessList|contains: ['%%4417', WriteData]
  machine: {SubjectUserName|endswith: $}
  condition: write and not machine
---
title: Logs on with a stolen hash
tags: [attack.lateral-movement, attack.t1550.002]
level: low
logsource: {product: windows, service: security}
detection:
  # runas /netonly leaves the same record.
  logon: {EventID: 4624, LogonType: 9, LogonProcessName|startswith: seclogo}
  condition: logon
---
title: Starts a shell from a web server
tags: [attack.persistence, attack.t1505.003]
level: high
logsource: {product: windows, category: process_creation}
detection:
  child:
    ParentImage|re|i: '\\(w3wp|httpd|nginx|php-cgi|tomcat\d*|umworkerprocess)\.exe$'
    Image|re|i: '\\(cmd|powershell|pwsh|whoami|net1?|certutil|bitsadmin)\.exe$'
  rotation: {CommandLine|contains: rotatelogs}
  condition: child and not rotation
---
title: Forwards a port with netsh or an SSH client
tags: [attack.command-and-control, attack.t1090]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  forward: {CommandLine|re|i: 'netsh.*portproxy\s+add|(plink|ssh)(\.exe)?"?\s.*-R\s*\S*:(3389|445)\b'}
  condition: forward
---
title: Starts PowerShell or a script host from a WinRM session
tags: [attack.lateral-movement, attack.t1021.006]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  child:
    ParentImage|endswith: '\wsmprovhost.exe'
    Image|re|i: '\\(powershell|pwsh|[cw]script|mshta|regsvr32|rundll32|whoami)\.exe$|\\(temp|public)\\[^\\]+$'
  condition: child
---
title: Runs a shell as a service
tags: [attack.execution, attack.t1569.002]
level: medium
logsource: {product: windows, category: process_creation}
detection:
  child: {ParentImage|endswith: '\services.exe', Image|re|i: '\\(cmd|powershell|pwsh|mshta|regsvr32)\.exe$'}
  installed: {CommandLine|contains: ':\Program Files'}
  condition: child and not installed
