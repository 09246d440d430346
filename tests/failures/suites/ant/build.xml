<project default="test">
  <path id="classes">
    <pathelement location="."/>
    <fileset dir="/usr/share/java" includes="junit4.jar hamcrest.jar"/>
  </path>
  <target name="test">
    <javac srcdir="src" destdir="." classpathref="classes" debug="true" includeantruntime="false"/>
    <junit fork="true" failureproperty="failed">
      <classpath refid="classes"/>
      <formatter type="${format}" usefile="false"/>
      <batchtest><fileset dir="src/test/java" includes="${tests}"/></batchtest>
    </junit>
    <fail if="failed" message="Some tests failed"/>
  </target>
</project>
