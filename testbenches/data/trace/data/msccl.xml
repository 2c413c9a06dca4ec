<!-- Each GPU reduces one half, and then passes it back. -->
<algo name="halves" proto="LL128" nchunksperloop="2" ngpus="2" coll="allreduce" minBytes="0" maxBytes="65536">
  <gpu id="0">
    <tb id="0" send="1" recv="1" chan="1">
      <step s="0" type="s" cnt="1" depid="1" deps="1"/>
      <step s="1" type="r" cnt="1" depid="-1" deps="-1"/>
    </tb>
    <tb id="1" send="1" recv="1" chan="0">
      <step s="0" type="s" cnt="1" depid="-1" deps="-1"/>
      <step s="1" type="rrc" cnt="1" depid="-1" deps="-1"/>
    </tb>
  </gpu>
  <gpu id="1">
    <tb id="0" send="0" recv="0" chan="1">
      <step s="0" type="s" cnt="1" depid="1" deps="1"/>
      <step s="1" type="r" cnt="1" depid="-1" deps="-1"/>
    </tb>
    <tb id="1" send="0" recv="0" chan="0">
      <step s="0" type="s" cnt="1" depid="-1" deps="-1"/>
      <step s="1" type="rrc" cnt="1" depid="-1" deps="-1"/>
    </tb>
  </gpu>
</algo>
