# Probabilities are for one machine in one window. A leaf beside an earlier step is the chance given that step.
# Every hit rate, false-alarm rate, cost (in days of work) and blocked share is an assumption.
description: An attacker exploits a web application and takes over its server.
window: 24h
nodes:
  server-taken:
    label: The attacker runs commands on the web server
    and: [exploited, code-runs]
    countermeasure: Take the application offline, keep its logs and rebuild the server with new secrets.
    evidence:
      - {technique: T1505.003, role: victim, min_score: 0.5, hit: 0.5, false_alarm: 0.0001}
      - {technique: [T1505.003, T1059], min_score: 0.5, hit: 0.4, false_alarm: 0.001}
      - {stage: [command-and-control, privilege-escalation], min_score: 0.5, hit: 0.5, false_alarm: 0.005}
  exploited:
    label: An attack on the application works
    and: [attacked, flaw]
  attacked:
    label: The application is attacked
    and: [probed, tries-exploit]
    evidence:
      - {technique: T1190, role: victim, min_score: 0.5, hit: 0.6, false_alarm: 0.005}
      - {technique: T1190, role: victim, min_score: 0.25, hit: 0.3, false_alarm: 0.03}
  probed:
    label: The machine serves a web site, and it is probed
    prior: 0.05
    source: assumption
    evidence:
      - {technique: T1595, role: victim, min_score: 0.5, hit: 0.6, false_alarm: 0.03}
  tries-exploit:
    label: The attacker follows with an exploit
    prior: 0.3
    source: assumption
  flaw:
    label: The site has a critical flaw
    prior: 0.0684
    source: "76% of sites have flaws, 9% of them critical: Symantec, as quoted by Pappaterra and Flammini (2021)"
  code-runs:
    label: The flaw lets commands run
    prior: 0.5
    source: assumption
defences:
  patch within a week: {cost: 5, blocks: {flaw: 0.7}}
  web application firewall: {cost: 6, blocks: {tries-exploit: 0.5}}
  confine the web server: {cost: 3, blocks: {code-runs: 0.6}}
