<?xml version="1.0" encoding="UTF-8"?>
<cube version="3.0">
<attr key="stallwatch.combine.low" value="min"/>
<metrics>
<metric id="0"><disp_name>Time</disp_name><uniq_name>time</uniq_name><dtype>FLOAT</dtype><uom>sec</uom>
<metric id="1"><uniq_name>mpi</uniq_name><uom>sec</uom>
<metric id="2"><uniq_name>mpi_latesender</uniq_name><uom>sec</uom><descr>a &lt; b</descr></metric>
</metric></metric>
<metric id="3"><uniq_name>visits</uniq_name><dtype>INTEGER</dtype><uom>occ</uom><val>VOID</val></metric>
<metric id="4"><uniq_name>low</uniq_name></metric>
</metrics>
<program>
<region id="0" mod="a.c" begin="1" end="9"><name>main</name><descr>paradigm: user; role: function</descr></region>
<region id="1"><name>MPI_Recv</name><descr>MPI</descr></region>
<region id="2"><name>!$omp parallel \x01</name></region>
<cnode id="0" calleeId="0">
<cnode id="1" calleeId="1" mod="a.c" line="4"></cnode>
<cnode id="2" calleeId="2"><parameter/></cnode>
</cnode>
</program>
<system>
<machine Id="0"><name>m</name>
<node Id="0"><name>h/p/c</name><descr>pod: p; container: c</descr>
<process Id="0"><rank>0</rank><thread Id="0"><rank>0</rank></thread><thread Id="2"><rank>1</rank></thread></process>
<process Id="1"><rank>1</rank><thread Id="1"><name>t</name></thread></process>
</node></machine>
<topologies><cart/></topologies>
</system>
<severity>
<matrix metricId="0">
<row cnodeId="0">1 2.5 1e-3</row>
<row cnodeId="1">0.5 2</row>
<row cnodeId="2">1 0 1</row>
</matrix>
<matrix metricId="1"><row cnodeId="1">0.5 2</row></matrix>
<matrix metricId="2"><row cnodeId="1">0.25 1</row></matrix>
<matrix metricId="4"><row cnodeId="0">3 -1 2</row></matrix>
</severity>
</cube>
